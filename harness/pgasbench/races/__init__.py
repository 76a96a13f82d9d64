"""Find races and deadlocks on the strict layer, in variants, programs and lessons."""
