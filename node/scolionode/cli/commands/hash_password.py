"""`scolionode hash-password`."""

import click


@click.command()
def command() -> None:
    """Ask for a password, and print the line for a user's password_hash."""
    from werkzeug.security import generate_password_hash

    from scolionode.config.web import MIN_PASSWORD

    password = click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
    if len(password) < MIN_PASSWORD:
        raise click.ClickException(f"The password is too short; use {MIN_PASSWORD} characters or more.")
    click.echo(generate_password_hash(password, "scrypt"))
