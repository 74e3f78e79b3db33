"""Refuse an option that is given twice. Typer alone would keep the last value and drop the first."""

from __future__ import annotations

from collections import Counter
from typing import Any

import typer
from typer.core import TyperCommand, TyperOption

from synth.base.errors import InputError


class _StrictCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(args=list(args))
        for option, times in Counter(given).items():
            # A repeated flag loses nothing, and some options collect their values.
            if times > 1 and isinstance(option, TyperOption) and not (option.is_flag or option.multiple):
                raise InputError(f"{' or '.join(option.opts)} is given {times} times; give it once")
        return super().parse_args(ctx, args)


def refuse_repeated_options(app: typer.Typer) -> None:
    """Make every command that has been registered with `app`, or with a group inside it, strict."""
    for command in app.registered_commands:
        command.cls = _StrictCommand
    for group in app.registered_groups:
        if group.typer_instance is not None:
            refuse_repeated_options(group.typer_instance)
