"""A hider's whole course on one file, without the results and the report that `veilmine hide` adds."""

from veilmine.hiding.release import pose, solve, write_checked


def sanitize(source, mining, hiding, target, shared=None):
    """Writes the release to the file `target`, and returns it as read back."""
    problem = pose(source, mining, hiding, shared)
    return write_checked(source, problem, solve(problem, last_step=True), target)
