import json

from click.testing import CliRunner

from scolionode.cli import main


def call(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def measure(*arguments):
    return call("measure", *arguments)


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def write(path, film):
    path.parent.mkdir(parents=True, exist_ok=True)
    film.save_as(path, enforce_file_format=True)
    return path
