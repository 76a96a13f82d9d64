"""What would spoil a comparison on this machine, and a first stack file."""
