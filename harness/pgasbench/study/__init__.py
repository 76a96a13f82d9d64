"""From what a user asks for to cases. Nothing here launches."""
