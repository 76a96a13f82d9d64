"""The English grammar that messages in every package need."""


def plural(number: int, noun: str) -> str:
    """Spell a number with its noun: 1 rank, 2 ranks, 6 launches."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun}es" if noun.endswith("ch") else f"{number:,} {noun}s"
