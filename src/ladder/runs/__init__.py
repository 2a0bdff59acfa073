"""A run: its folder, the stages that fill it, and what each command does with them."""
