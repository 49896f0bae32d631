"""The table that ends a benchmark: each target beside its measured figure."""

import sys

from gesturec.cli.printing import print_table


class Targets:
    def __init__(self):
        self.rows, self.missed = [("target", "", "wanted", "measured")], False

    def at_least(self, title, wanted, measured, form="{:.2f}x"):
        self._add(title, measured >= wanted, f">= {form.format(wanted)}", form.format(measured))

    def at_most(self, title, wanted, measured, form):
        self._add(title, measured <= wanted, f"<= {form.format(wanted)}", form.format(measured))

    def _add(self, title, met, wanted, measured):
        self.missed |= not met
        self.rows.append((title, "met" if met else "MISSED", wanted, measured))

    def conclude(self):
        """Print the table, and exit with status 1 if a target is missed."""
        print()
        print_table(self.rows, text_columns=2)
        sys.exit(self.missed)
