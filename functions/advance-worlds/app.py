from pith.life.schedule import scheduled

handler = scheduled
