"""Checks that exported ONNX models are valid, and give dt-predict's results in ONNX Runtime."""

import unittest
from datetime import datetime

import numpy as np
import onnx
import onnxruntime
from export_tables import FEATURES, SETTINGS, ExportTest, run_tool


def convert_cell(name, cell):
    if cell == "":
        return np.nan
    if name == "moment":
        return (datetime.fromisoformat(cell) - datetime(1970, 1, 1)).total_seconds()
    return float(cell)


def convert_column(argument, rows):
    cells = [row[FEATURES.index(argument.name)] for row in rows]
    if argument.type == "tensor(string)":
        return np.array(cells, dtype=object).reshape(-1, 1)
    return np.array([convert_cell(argument.name, cell) for cell in cells]).reshape(-1, 1)


class OnnxTest(ExportTest):
    def test_predictions(self):
        for options in SETTINGS:
            with self.subTest(options=options):
                rows = self.train_model(options)
                exported = run_tool("dt-show -T onnx", self.model_path)
                onnx.checker.check_model(exported, full_check=True)
                session = onnxruntime.InferenceSession(exported)
                inputs = {argument.name: convert_column(argument, rows)
                          for argument in session.get_inputs()}
                self.assert_matches(np.hstack(session.run(None, inputs), dtype=object),
                                    "" if "value" in options else "-p")


if __name__ == "__main__":
    unittest.main()
