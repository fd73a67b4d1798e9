"""The alert rules and the dashboard's queries, under Prometheus's own promtool."""

import json
import subprocess

import yaml

from tests.harness.proxy import ROOT


def promtool(*arguments):
    result = subprocess.run(["promtool", *arguments], capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_alerts_fire_and_clear():
    promtool("test", "rules", ROOT / "deploy/prometheus/alerts_test.yaml")


def test_each_query_of_the_dashboard_is_valid_and_keeps_to_the_chosen_service(tmp_path):
    panels = json.loads((ROOT / "deploy/grafana/dashboard.json").read_text())["panels"]
    queries = [target["expr"].replace("$__rate_interval", "5m") for panel in panels for target in panel["targets"]]
    assert [query for query in queries if query.count("backstop_") != query.count('job=~"$job"')] == []
    rules = [{"record": f"query{number}", "expr": query} for number, query in enumerate(queries)]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump({"groups": [{"name": "dashboard", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "rules.yaml")
