"""What the commands that load `scoliotrain` share."""

from pathlib import Path

import click

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
NEW_FOLDER = click.Path(file_okay=False, path_type=Path)
_EXTRA = {"huggingface_hub", "matplotlib", "onnx", "safetensors", "tensorboard", "torch"}


class TrainingCommand(click.Command):
    """Takes `--data A B` as `--data A --data B`, and shows the faults of data and set-up as one line."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        repeatable = {name for parameter in self.params if parameter.multiple for name in parameter.opts}
        spelled: list[str] = []
        option = None
        for word in args:
            if word.startswith("-"):
                option = word.partition("=")[0]
            elif option in repeatable and spelled[-1] != option:
                spelled.append(option)
            spelled.append(word)
        return super().parse_args(ctx, spelled)

    def invoke(self, ctx: click.Context) -> object:
        from scoliotrain.errors import TrainingError

        try:
            return super().invoke(ctx)
        except TrainingError as error:
            raise click.ClickException(str(error)) from None
        except ModuleNotFoundError as error:
            if (error.name or "").partition(".")[0] not in _EXTRA:
                raise
            raise click.ClickException(f"{error.name} is missing: pip install 'scolionode[train]'") from None
