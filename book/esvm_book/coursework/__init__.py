"""The coursework's machinery: checks for students, and editions and grading for instructors."""

from esvm_book.coursework.checking import check, same, watching

__all__ = ["check", "same", "watching"]
