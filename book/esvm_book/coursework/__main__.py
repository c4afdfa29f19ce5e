"""Write the student editions of the assignments, or grade a folder of submissions."""

import argparse
import sys
from pathlib import Path

from esvm_book.coursework import grading
from esvm_book.coursework.assignment import Assignment, write_editions
from esvm_core.errors import InputError


def main(argv: list[str] | None = None) -> int | str:
    parser = argparse.ArgumentParser("python -m esvm_book.coursework", description=__doc__)
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("generate", help="write book/coursework/ from book/solutions/")
    warning = "Grade a folder of notebooks. This executes the students' code, with your rights."
    grade = actions.add_parser("grade", help=warning, description=warning)
    grade.add_argument("assignment", help="a name such as 'training', or a source notebook")
    grade.add_argument("folder", type=Path, help="the submissions; subfolders count too")
    grade.add_argument("-o", "--output", type=Path, help="default: ASSIGNMENT-grades.csv")
    grade.add_argument(
        "--timeout",
        type=float,
        default=grading.CELL_SECONDS,
        help="seconds for each cell (default: %(default)g)",
    )
    grade.add_argument(
        "--seed",
        type=int,
        default=grading.SEED,
        help="of the checks' inputs (default: %(default)s)",
    )
    given = parser.parse_args(argv)
    try:
        if given.action == "generate":
            write_editions()
        else:
            assignment = Assignment.named(given.assignment)
            output = given.output or Path(f"{assignment.name}-grades.csv")
            grading.grade_folder(assignment, given.folder, output, given.timeout, given.seed)
    except InputError as error:
        return str(error)
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
