"""The command that refits a last layer so that a shortcut no longer pays."""

import typer

app = typer.Typer()
