"""One start of a program on a stack, and the choice of the stacks that can start one."""
