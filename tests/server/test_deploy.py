"""The files for operators name only metrics and settings that exist."""

import json
import re
from pathlib import Path

import pytest
import typer
from prometheus_client.metrics import MetricWrapperBase

from evenvox.engine import metrics
from evenvox.server.cli import app

ROOT = Path(__file__).parents[2]
DASHBOARD = ROOT / "deploy/grafana/dashboards/evenvox.json"
HOME_FILES = ["deploy/home-assistant/compose.yaml", "deploy/home-assistant/discovery.yaml", "docs/home-assistant.md"]
SUFFIXES = {"counter": ["_total"], "gauge": [""], "histogram": ["_bucket", "_count", "_sum"]}


@pytest.mark.parametrize("file", [DASHBOARD, ROOT / "deploy/prometheus/alerts.yml"], ids=["dashboard", "alerts"])
def test_every_metric_that_is_watched_exists(file):
    families = [each.describe()[0] for each in vars(metrics).values() if isinstance(each, MetricWrapperBase)]
    exported = {family.name + suffix for family in families for suffix in SUFFIXES[family.type]}
    assert set() < set(re.findall(r"evenvox_\w+", file.read_text())) <= exported


def test_the_dashboards_panels_have_their_own_ids():
    ids = [panel["id"] for panel in json.loads(DASHBOARD.read_text())["panels"]]
    assert len(set(ids)) == len(ids)


@pytest.mark.parametrize(
    "file", ["Dockerfile", "compose.yaml", "deploy/evenvox.service", *HOME_FILES, "docs/operations.md"]
)
def test_every_variable_that_is_set_is_read(file):
    read = {option.envvar for option in typer.main.get_command(app).commands["serve"].params} | {"EVENVOX_CACHE"}
    assert set() < set(re.findall(r"EVENVOX_\w+", (ROOT / file).read_text())) <= read
