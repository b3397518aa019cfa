"""Each alert fires on its own trouble, and none on a healthy server."""

import subprocess
from pathlib import Path

import yaml

RULES = Path(__file__).parents[2] / "deploy" / "prometheus" / "alerts.yml"
PREDICTS = 'svm_requests_total{{method="Predict", code="{}"}}'.format
WITHIN = 'svm_request_duration_seconds_bucket{{method="Predict", code="OK", le="{}"}}'.format

# Each series as its first value and its rise a minute.
HEALTHY = {
    'up{job="svm"}': "1+0",
    "svm_ready": "1+0",
    PREDICTS("OK"): "0+6000",
    **{PREDICTS(code): "0+0" for code in ("INTERNAL", "DATA_LOSS")},
    **{PREDICTS(code): "0+5" for code in ("NOT_FOUND", "UNAUTHENTICATED")},
    **{WITHIN(bound): "0+6000" for bound in ("0.01", "1", "+Inf")},
    "svm_calls_in_flight": "5+0",
    "svm_queue_depth": "5+0",
    'svm_limit{limit="calls"}': "100+0",
    'svm_limit{limit="queue"}': "10+0",
    'svm_workers{state="busy"}': "1+0",
    'svm_workers{state="idle"}': "0+0",
    'svm_jobs_ended_total{state="failed"}': "9+0",
    "svm_worker_restarts_total": "9+0",
}
TROUBLE = {
    "SvmDown": {'up{job="svm"}': "0+0"},
    "SvmNotReady": {"svm_ready": "0+0"},
    "SvmFaults": {PREDICTS("INTERNAL"): "0+1"},
    "SvmDamagedFile": {PREDICTS("DATA_LOSS"): "0+1"},
    "SvmPredictionsFailing": {PREDICTS("NOT_FOUND"): "0+600"},
    "SvmPredictionsSlow": {WITHIN("0.01"): "0+5000"},
    "SvmCallsNearLimit": {"svm_calls_in_flight": "90+0"},
    "SvmQueueNearLimit": {"svm_queue_depth": "9+0"},
    "SvmQueueStalled": {'svm_workers{state="busy"}': "0+0"},
    "SvmJobsFailing": {'svm_jobs_ended_total{state="failed"}': "0+1"},
    "SvmWorkersDying": {"svm_worker_restarts_total": "0+1"},
    "SvmTokensRefused": {PREDICTS("UNAUTHENTICATED"): "0+120"},
}


def case(series, alerts):
    firing = {"expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "20m"}
    samples = [{"labels": f'{{alertname="{alert}"}}', "value": 1} for alert in alerts]
    return {
        "interval": "1m",
        "input_series": [{"series": name, "values": f"{values}x20"} for name, values in series.items()],
        "promql_expr_test": [firing | {"exp_samples": samples}],
    }


def test_each_alert_fires_on_its_trouble_alone(program, tmp_path):
    [group] = yaml.safe_load(RULES.read_text())["groups"]
    assert {rule["alert"] for rule in group["rules"]} == TROUBLE.keys()
    cases = [case(HEALTHY, []), *(case(HEALTHY | change, [alert]) for alert, change in TROUBLE.items())]
    (tmp_path / "cases.yml").write_text(yaml.safe_dump({"rule_files": [str(RULES)], "tests": cases}))
    subprocess.run([program("promtool"), "test", "rules", tmp_path / "cases.yml"], check=True)
