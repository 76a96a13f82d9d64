"""The lessons: programs that are broken on purpose, their fixes, and the exercises made of them."""
