"""The `scolionode` command. Every module of `scolionode.cli.commands` is a subcommand."""

import importlib
import pkgutil

import click

from scolio.errors import ModelError
from scolionode.cli import commands


class _Subcommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        names = (module.name for module in pkgutil.iter_modules(commands.__path__))
        return sorted(name.replace("_", "-") for name in names if not name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name.replace('-', '_')}").command
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (ModelError, OSError) as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Subcommands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="scolionode")
def main() -> None:
    """Measure scoliosis on spine radiographs. Not a certified medical device."""
