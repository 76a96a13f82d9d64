"""The English grammar that messages in every package need."""


def plural(number: int, noun: str) -> str:
    """Spell a number with its noun: 1 rank, 2 ranks, 6 launches."""
    ending = "" if number == 1 else "es" if noun.endswith("ch") else "s"
    return f"{number:,} {noun}{ending}"
