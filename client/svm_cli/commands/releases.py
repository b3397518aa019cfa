"""`svm alias`, `rollback`, `tag`, `delete` and `history`: what happens to a version once it is trained."""

from typing import Annotated

from typer import Argument, Option

from svm_cli.errors import InputError
from svm_cli.options import AsJson, Connection, Name, Reference, parse_tags
from svm_cli.output import note, print_fields, print_json, print_line, print_table
from svm_cli.words import listed, moment
lazy from svm_client import Client, HistoryEvent


def alias(
    name: Name,
    alias: Annotated[str | None, Argument(metavar="[ALIAS]", help="Such as production.")] = None,
    version: Annotated[int | None, Argument(metavar="[VERSION]", help="The version to point it at.")] = None,
    *,
    remove: Annotated[bool, Option("--remove", help="Remove the alias.")] = False,
    as_json: AsJson = False,
    connection: Connection,
) -> None:
    """Point NAME@ALIAS at a version. With a name alone, list its aliases."""
    if (alias is not None) != (remove or version is not None) or (remove and version is not None):
        raise InputError(
            "give NAME ALIAS VERSION to set an alias, NAME ALIAS --remove, or NAME to list them."
        )
    with connection.open() as client:
        if alias is None:
            _list_aliases(client, name, as_json)
        elif version is None:
            client.remove_alias(name, alias)
            _print_alias(name, alias, None, as_json)
        else:
            _print_alias(name, alias, client.set_alias(name, alias, version), as_json)


def rollback(
    name: Name,
    alias: Annotated[str, Argument(metavar="ALIAS", help="Such as production.")],
    *,
    as_json: AsJson = False,
    connection: Connection,
) -> None:
    """Move an alias back to where it was. Each time goes one step further."""
    with connection.open() as client:
        _print_alias(name, alias, client.rollback(name, alias), as_json)


def tag(
    ref: Reference,
    tags: Annotated[
        list[str] | None, Argument(metavar="[KEY=VALUE]...", help="Tags to add or replace.")
    ] = None,
    *,
    remove: Annotated[list[str] | None, Option(metavar="KEY", help="Remove a tag. Repeatable.")] = None,
    as_json: AsJson = False,
    connection: Connection,
) -> None:
    """Change a version's tags, and list them."""
    changes = dict.fromkeys(remove or (), "") | parse_tags(tags or ())
    with connection.open() as client:
        current = client.set_tags(ref, changes) if changes else client.describe(ref).tags
    if as_json:
        print_json(current)
    elif current:
        print_fields(current)
    else:
        note(f"{ref} has no tags.")


def delete(
    ref: Annotated[str, Argument(metavar="REF", help="NAME:VERSION, or NAME for the whole model.")],
    *,
    every: Annotated[bool, Option("--all", help="Confirm that all of several versions are to go.")] = False,
    as_json: AsJson = False,
    connection: Connection,
) -> None:
    """Delete a version, or a model, for good. It is refused while an alias points there."""
    with connection.open() as client:
        deleted = client.delete(ref if every or ":" in ref or "@" in ref else _only_version(client, ref))
    name = ref.partition(":")[0]
    if as_json:
        print_json({"name": name, "versions": deleted})
    else:
        print_line(f"Deleted {listed(f'{name}:{version}' for version in deleted)}.")


def history(name: Name, *, as_json: AsJson = False, connection: Connection) -> None:
    """List all that was done to a model, and by whom, oldest first."""
    with connection.open() as client:
        events = client.history(name)
    if as_json:
        print_json(events)
    else:
        print_table(["Time", "Action", "Version", "Alias", "By"], map(_event_row, events))


def _list_aliases(client: Client, name: str, as_json: bool) -> None:
    aliases = {alias: model.version for model in client.versions(name) for alias in model.aliases}
    if as_json:
        print_json(aliases)
    elif aliases:
        print_fields({f"{name}@{alias}": f"{name}:{version}" for alias, version in sorted(aliases.items())})
    else:
        note(f"{name} has no aliases. `svm alias {name} production VERSION` makes one.")


def _print_alias(name: str, alias: str, version: int | None, as_json: bool) -> None:
    if as_json:
        print_json({"name": name, "alias": alias, "version": version})
    else:
        print_line(f"{name}@{alias} " + (f"now points to {name}:{version}." if version else "is removed."))


def _only_version(client: Client, name: str) -> str:
    """Everywhere else a bare name means the newest version, so it must not quietly mean them all."""
    versions = client.versions(name)
    if len(versions) > 1:
        raise InputError(
            f"{name} has {len(versions)} versions. Name one, such as {versions[-1].ref}, or add --all."
        )
    return versions[0].ref if versions else name


def _event_row(event: HistoryEvent) -> list[str]:
    return [moment(event.time), event.action, listed(event.versions), event.alias, event.actor]
