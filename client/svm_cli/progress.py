"""The progress bar of a training job."""

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from svm_cli.output import console
from svm_client import Job


def follow(job: Job) -> None:
    """Returns when the job has ended. The bar shows only on a terminal, and leaves no trace."""
    screen = console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=screen, transient=True, disable=not screen.is_terminal) as bar:
        task = bar.add_task("Waiting for a worker", total=1)
        for status in job.watch():
            if status.state != "queued":
                bar.update(task, description=f"Training {status.name}", completed=status.progress)
