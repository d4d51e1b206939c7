"""The Helm chart and the Compose file. They are rendered, and real daemons get their options."""

import subprocess

import yaml

import wire
from daemons import result, stencilctl

DEPLOY = wire.ROOT / "deploy"
CHART = DEPLOY / "helm/stencild"
SECRETS = "/run/secrets/stencild"


def render(*settings):
    command = ["helm", "template", "wx", CHART, "--namespace=lab"]
    text = subprocess.check_output([*command, *(f"--set={each}" for each in settings)])
    return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(text)}


def pod_of(workload):
    return workload["spec"]["template"]["spec"]


def make_secrets(folder, *names):
    subprocess.run([DEPLOY / "make-secrets.sh", folder, *names], check=True)
    return [f"--ca-file={folder}/ca.crt", f"--token-file={folder}/token"]


def test_the_chart_lints():
    assert subprocess.run(["helm", "lint", "--strict", CHART]).returncode == 0


def test_the_chart_has_both_tiers_with_probes_secrets_and_gpus():
    objects = render()
    team, node = objects["StatefulSet", "wx-team"], objects["DaemonSet", "wx-node"]
    assert objects["Service", team["spec"]["serviceName"]]["spec"]["clusterIP"] == "None"
    assert pod_of(node)["containers"][0]["resources"]["limits"] == {"nvidia.com/gpu": 1}
    for workload in (team, node):
        labels = workload["spec"]["template"]["metadata"]["labels"]
        assert workload["spec"]["selector"]["matchLabels"] == labels
        assert objects["Service", workload["metadata"]["name"]]["spec"]["selector"] == labels
        pod = pod_of(workload)
        (container,) = pod["containers"]
        assert pod["securityContext"]["runAsNonRoot"]
        assert {"startupProbe", "readinessProbe", "livenessProbe"} <= container.keys()
        volumes = {each["name"]: each for each in pod["volumes"]}
        claims = {
            each["metadata"]["name"] for each in workload["spec"].get("volumeClaimTemplates", [])
        }
        assert {each["name"] for each in container["volumeMounts"]} == volumes.keys() | claims
        named = {each.rpartition("/")[2] for each in container["args"] if SECRETS in each}
        assert named == {each["path"] for each in volumes["secrets"]["secret"]["items"]}


def test_the_charts_values_take_effect():
    objects = render("node.gpus=0", "node.options.cpu-memory=8000000000", "metrics.enabled=false")
    (container,) = pod_of(objects["DaemonSet", "wx-node"])["containers"]
    assert "limits" not in container["resources"]
    assert "--cpu-memory=8000000000" in container["args"]
    assert "--public-metrics" not in container["args"]
    assert ("DaemonSet", "wx-node") not in render("node.enabled=false")


def test_the_nodes_may_have_a_runtime_class():
    assert "runtimeClassName" not in pod_of(render()["DaemonSet", "wx-node"])
    objects = render("node.runtimeClassName=nvidia")
    assert pod_of(objects["DaemonSet", "wx-node"])["runtimeClassName"] == "nvidia"
    assert "runtimeClassName" not in pod_of(objects["StatefulSet", "wx-team"])


def test_daemons_with_the_charts_arguments_form_two_tiers(start, folder, stencil_file):
    client = make_secrets(folder / "secrets", "*.wx-team-pods.lab.svc", "127.0.0.1")
    (folder / "hosts").write_text("127.0.0.1 wx-team-0.wx-team-pods.lab.svc\n")
    resolver = {"LD_PRELOAD": "libnss_wrapper.so", "NSS_WRAPPER_HOSTS": f"{folder}/hosts"}

    def start_like(kind, name, *settings):
        flags = [
            each.replace(SECRETS, f"{folder}/secrets").replace("0.0.0.0:9433", "127.0.0.1:0")
            for each in pod_of(render(*settings)[kind, name])["containers"][0]["args"]
            if not each.startswith(("--listen", "--cache-dir"))
        ]
        return start(*flags, name=name, port="127.0.0.1:0", **resolver)

    team = start_like("StatefulSet", "wx-team")
    node = start_like("DaemonSet", "wx-node", "port=" + team.address.rpartition(":")[2])
    assert result(stencilctl(node.address, *client, "compile", stencil_file()))["cache"] == "miss"
    assert (team.client.statistics().compilations, node.client.statistics().compilations) == (1, 0)


def test_a_second_run_of_make_secrets_renews_the_certificate_alone(folder):
    def contents():
        make_secrets(folder, "127.0.0.1")
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    before, after = contents(), contents()
    assert [name for name in after if after[name] != before[name]] == ["tls.crt"]


def test_a_daemon_with_the_compose_files_variables_serves(start, folder):
    text = subprocess.check_output(["docker-compose", "--file", DEPLOY / "compose.yaml", "config"])
    service = yaml.safe_load(text)["services"]["team"]
    assert SECRETS in [volume["target"] for volume in service["volumes"]]
    client = make_secrets(folder / "secrets", "127.0.0.1")
    variables = {
        name: value.replace(SECRETS, f"{folder}/secrets")
        for name, value in service["environment"].items()
    }
    team = start(port="127.0.0.1:0", **variables)
    assert result(stencilctl(team.address, *client, "health")) == {"status": "serving"}
    admin = f"--token-file={folder}/secrets/admin-token"
    assert result(stencilctl(team.address, client[0], admin, "cache", "clear")) == {
        "removed_entries": 0
    }
