"""Refuses a repeated option, all but the last of whose values would be dropped in silence."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand


class CommandWithoutRepeats(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, typed = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(typed).items():
            if count > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                ctx.fail(f"{option.opts[0]} takes one value, but was given {count} times")
        return super().parse_args(ctx, args)
