"""The simulated life: its world engine, its store, its routes, and in folder/ the user's side."""
