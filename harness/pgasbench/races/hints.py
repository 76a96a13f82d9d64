"""What to do about each kind of finding."""

from pgasbench.races.records import RawFinding

COMPLETING = {
    "mpi": "MPI_Win_flush, an unlock or a fence does; MPI_Barrier and MPI_Win_flush_local do not "
    "complete a put, and a flush covers one window",
    "shmem": "shmem_quiet or shmem_barrier_all does, and shmem_fence keeps it ahead of later puts "
    "and atomics to the same PE; shmem_sync_all does neither",
    "upcxx": "a wait on its future does; upcxx::barrier does not",
}
FREEING = {
    "mpi": "a wait for its request, a flush, an unlock or a fence",
    "shmem": "shmem_quiet or shmem_barrier_all; shmem_fence is not enough",
    "upcxx": "a wait on its future",
}
PUBLISHING = {
    "mpi": "Call MPI_Win_sync between your stores and telling another rank, and between being told "
    "and your loads. It needs an epoch. A fence serves too, or a lock around the accesses.",
    "shmem": "Call shmem_fence or shmem_quiet between the stores and the flag.",
    "upcxx": "",
}
POLLING = {
    "mpi": "MPI_Fetch_and_op with MPI_NO_OP, and a flush",
    "shmem": "shmem_wait_until or shmem_test",
    "upcxx": "upcxx::progress, and an atomic load for a flag in shared memory",
}
UNNOTICED = {
    "mpi": "Does its tag match, and was it flushed?",
    "shmem": "Could a flag pass the exact value that a wait asks for?",
    "upcxx": "Does the waiting rank make user-level progress, in which remote calls run?",
}
BY_KIND = {
    "dropped": "Keep the program's work and its checks, and change only how the ranks synchronize.",
    "crash": "Look at the pointers, the indices and the divisors on that line.",
    "spin": "The runtime may deliver only while this rank is inside it. Poll with {polling}.",
    "buffer": "Leave a buffer alone, and in scope, until its transfer gives it back: in {freeing}.",
    "misuse": "The standard does not allow this. Its manual pages say what is required.",
    "incomplete": "To issue a transfer is not to complete it: {completing}.",
    "stale": "{publishing}",
    "misread": "The value was read before it had arrived. What does the reader wait for?",
    "overwritten": "A later step's value replaced this one. How does the writer know that the "
    "reader has finished?",
    "race": "One access must wait for the other, by a flag, a message, a lock or a barrier. A word "
    "that ranks use at once needs atomics, for reading it too.",
    "deadlock": "Follow who waits for whom. Is there a circle? Is what one waits for ever sent? "
    "{unnoticed}",
    "early": "A rank went on before the other had told it to. Wait for this step's value.",
    "hot-spot": "Spread the ranks over their targets.",
    "assertion": "The condition does not hold under every schedule that the standard allows.",
    "exit": "The program failed its own check under this schedule.",
}
"""The earlier of two kinds is the likelier cause of the later."""
BLOCKED_SEND = "blocked-send"
BY_CAUSE = {
    BLOCKED_SEND: "MPI_Send may wait for its receive, however short the message. Post the receive "
    "first with MPI_Irecv, or use MPI_Sendrecv.",
    # What the layer saw when a variant's check found a wrong value.
    "in-flight": "Either the reader does not wait for the data, or it is told before they are "
    "complete. " + BY_KIND["incomplete"],
    "unsynchronized": "Does the reader wait until it is told? " + BY_KIND["stale"],
    "unordered": "The value was read too early, or replaced too early. What does the reader wait "
    "for, and how does the writer know that the reader has finished?",
}


def cause_of(finding: RawFinding) -> str:
    waits_in_send = any(call.name == "MPI_Send" for _, call in finding.accesses)
    return BLOCKED_SEND if finding.kind == "deadlock" and waits_in_send else finding.cause


def hint_for(kind: str, cause: str, runtime: str) -> str:
    hint = BY_CAUSE[cause] if cause else BY_KIND.get(kind, "")
    return hint.format(
        completing=COMPLETING[runtime],
        freeing=FREEING[runtime],
        publishing=PUBLISHING[runtime],
        unnoticed=UNNOTICED[runtime],
        polling=POLLING[runtime],
    )
