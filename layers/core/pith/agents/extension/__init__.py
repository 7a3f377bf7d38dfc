"""Pith inside an agent. The scripts here hold hooks and transport, and ask a background process for each decision.

link.js, claude.js, pi.js, opencode.js   run inside the agent
start       finds the background process, or starts it
server      takes the scripts' requests on a private socket
requests    their bodies
hooks       answers them, with the session core
install     writes the scripts to where each agent loads them
obstacles   finds what keeps an agent from loading them
"""
