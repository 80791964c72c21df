"""Checks that SQL exported with -o dialect=duckdb gives dt-predict's results in DuckDB."""

import unittest

import duckdb
from export_tables import SETTINGS, ExportTest, generate_rows, run_tool, write_table


class DuckdbTest(ExportTest):
    def run_query(self, options="", as_text=False):
        expression = run_tool(f"dt-show -T sql -o dialect=duckdb {options}", self.model_path)
        table = f"read_csv('{self.test_path}', all_varchar = {as_text})"
        return duckdb.sql(f"SELECT {expression.decode()} FROM (SELECT *, row_number() OVER () AS "
                          f"row_index FROM {table}) ORDER BY row_index").fetchall()

    def test_predictions(self):
        for index, options in enumerate([*SETTINGS, "-y kind -a c45 -d 4"]):
            with self.subTest(options=options):
                self.train_model(options)
                self.assert_matches(self.run_query(as_text=index % 2 == 1), "",
                                    ("predicted_", "estimated_"))

    def test_probabilities(self):
        for options in "-d 4", "-a c45 -d 4", "-a forest -n 5 -d 4", "-a boost -n 5":
            with self.subTest(options=options):
                self.train_model(f"-y kind {options}")
                self.assert_matches(self.run_query("-o prob=k2"), "-p", "p_k2")

    def test_unreadable_cell(self):
        self.train_model("-y value -d 6")
        for column, name in (0, "x"), (5, "moment"):
            rows = list(generate_rows(20, 3))
            rows[7][column] = "12..5"
            write_table(self.test_path, rows)
            with self.assertRaisesRegex(duckdb.Error, f"column {name}: cannot read 12..5"):
                self.run_query()


if __name__ == "__main__":
    unittest.main()
