"""The one error that is meant for the user."""


class Refused(Exception):
    """A request that cannot be met. The message gives cause and cure; the exit status is 2."""
