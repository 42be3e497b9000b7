"""A model as an experiment's kernel."""

from pathlib import Path

import numpy as np
import pytest
import yaml
from support.tflite_models import TfliteWriter

import dse


def test_a_sweep_of_a_model_gives_its_layers(ray_address, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    w = TfliteWriter(np.int8)
    w.dense(w.dense(w.input(1, 48), (24, 48)), (8, 24))
    w.save(Path("net.tflite"))
    assert command("init", "net.tflite")[0] == 0
    experiment = yaml.safe_load(Path("net.yaml").read_text()) | {"space": {"size": "3x3", "unroll": 1}}
    Path("net.yaml").write_text(yaml.safe_dump(experiment))
    results = dse.run("net.yaml", "out")
    [row] = results.evaluations.itertuples()
    layers = results.phases.groupby("name")[["multiply_adds", "energy_nj"]].sum()
    assert row.verified
    assert layers["multiply_adds"].to_dict() == {"fully_connected_0": 24 * 48, "fully_connected_1": 8 * 24}
    assert layers["energy_nj"].sum() == pytest.approx(row.energy_nj)
    for text in (command("show", "out", "best")[1], Path(results.report("report.html")).read_text()):
        assert "fully_connected_1" in text and "inferences" in text
