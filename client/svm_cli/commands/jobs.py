"""`svm jobs` and `svm cancel`."""

from typing import Annotated

from typer import Argument
lazy from rich.text import Text

from svm_cli.options import AsJson, Connection
from svm_cli.output import note, print_json, print_line, print_table, styled
from svm_cli.words import moment
lazy from svm_client import JobStatus

_STYLES = {"running": "cyan", "succeeded": "green", "failed": "red"}


def jobs(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="List only the jobs of this model.")] = None,
    *,
    as_json: AsJson = False,
    connection: Connection,
) -> None:
    """List training jobs, newest first."""
    with connection.open() as client:
        found = [job.status for job in client.jobs(name)]
    if as_json:
        print_json(found)
    elif found:
        print_table(["Job", "Model", "State", "Created"], map(_row, found), whole={0})
        for job in found:
            if job.error:
                print_line(f"{job.id} failed: {job.error}")
    else:
        note("No jobs yet.")


def cancel(
    job_id: Annotated[str, Argument(metavar="JOB", help="The job's id, as `svm jobs` lists it.")],
    *,
    as_json: AsJson = False,
    connection: Connection,
) -> None:
    """Stop a training job. One that has ended is left as it is."""
    with connection.open() as client:
        job = client.job(job_id).cancel()
    if as_json:
        print_json(job)
    elif job.state == "cancelled":
        print_line(f"Job {job.id} is cancelled. Nothing was published.")
    else:
        print_line(f"Job {job.id} had already {job.state}" + (f", as {_model(job)}." if job.version else "."))


def _row(job: JobStatus) -> list[str | Text]:
    state = f"running {job.progress:.0%}" if job.state == "running" else job.state
    return [job.id, _model(job), styled(state, _STYLES.get(job.state, "")), moment(job.create_time)]


def _model(job: JobStatus) -> str:
    return f"{job.name}:{job.version}" if job.version else job.name
