"""A real control plane on loopback: etcd, the API server and the workload controllers. No node."""

import contextlib
import json
import secrets
import ssl
import subprocess
import urllib.error
import urllib.request

import trustme

from support.ops_tools import run, tool
from support.sidecars import Command, free_ports, wait_until

CONTROLLERS = "deployment,replicaset,statefulset,job,serviceaccount,garbagecollector"


class Cluster:
    def __init__(self, url, authority, token, kubeconfig):
        context = ssl.create_default_context(cadata=authority.cert_pem.bytes().decode())
        self._opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
        )
        self._url, self._token = url, token
        self.kubeconfig = kubeconfig

    def request(self, path, body=None, method=None):
        """The status and the reply. Status 0 means that nothing is listening."""
        kind = "merge-patch+json" if method == "PATCH" else "json"
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": f"application/{kind}"}
        data = body and json.dumps(body).encode()
        request = urllib.request.Request(self._url + path, data, headers, method=method)
        try:
            with self._opener.open(request, timeout=60) as reply:
                return reply.status, reply.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()
        except OSError as error:
            return 0, str(error)

    def call(self, path, body=None, method=None):
        status, reply = self.request(path, body, method)
        assert status in (200, 201), reply
        return json.loads(reply)

    def helm(self, namespace, *arguments):
        own = ["--kubeconfig", self.kubeconfig, "--namespace", namespace]
        return run("helm", *arguments, *own)

    def pods(self, namespace, selector=""):
        found = self.call(f"/api/v1/namespaces/{namespace}/pods?labelSelector={selector}")
        return [pod for pod in found["items"] if "deletionTimestamp" not in pod["metadata"]]

    def restricted_namespace(self, name):
        labels = {
            f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")
        }
        self.call("/api/v1/namespaces", {"metadata": {"name": name, "labels": labels}})
        return name

    def define(self, group, kind):
        """A custom resource of any content."""
        plural = f"{kind.lower()}s"
        schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        version = {"name": "v1", "served": True, "storage": True}
        spec = {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [version | {"schema": {"openAPIV3Schema": schema}}],
        }
        definition = {"metadata": {"name": f"{plural}.{group}"}, "spec": spec}
        self.call("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)
        wait_until(lambda: plural in self.request(f"/apis/{group}/v1")[1])


@contextlib.contextmanager
def daemon(folder, name, **flags):
    """A tool in the background. `some_flag=1` is `--some-flag=1`."""
    arguments = [f"--{flag.replace('_', '-')}={value}" for flag, value in flags.items()]
    with (folder / f"{name}.log").open("w") as log:
        process = subprocess.Popen([tool(name), *arguments], cwd=folder, stdout=log, stderr=log)
    try:
        yield Command(process, folder / f"{name}.log")
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def control_plane(folder):
    etcd_url, peer_url, url = (f"http://127.0.0.1:{port}" for port in free_ports(3))
    url = url.replace("http", "https")
    authority, token = trustme.CA(), secrets.token_hex()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        folder / "tls.pem"
    )
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    cluster = Cluster(url, authority, token, folder / "kubeconfig")
    cluster.kubeconfig.touch(0o600)
    address = {"server": url, "certificate-authority": str(folder / "ca.pem")}
    kubeconfig = {
        "current-context": "test",
        "clusters": [{"name": "test", "cluster": address}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
    }
    cluster.kubeconfig.write_text(json.dumps(kubeconfig))
    with (
        daemon(
            folder,
            "etcd",
            listen_client_urls=etcd_url,
            advertise_client_urls=etcd_url,
            listen_peer_urls=peer_url,
            initial_advertise_peer_urls=peer_url,
            initial_cluster=f"default={peer_url}",
        ),
        daemon(
            folder,
            "kube-apiserver",
            etcd_servers=etcd_url,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            endpoint_reconciler_type="none",
            secure_port=url.rpartition(":")[2],
            tls_cert_file="tls.pem",
            tls_private_key_file="tls.pem",
            token_auth_file="tokens.csv",
            authorization_mode="RBAC",
            service_account_key_file="tls.pem",
            service_account_signing_key_file="tls.pem",
            service_account_issuer=url,
            service_cluster_ip_range="10.0.0.0/24",
        ) as server,
    ):
        server.wait_until(lambda: cluster.request("/readyz")[0] == 200)
        with daemon(
            folder,
            "kube-controller-manager",
            kubeconfig=cluster.kubeconfig,
            controllers=CONTROLLERS,
            leader_elect="false",
            secure_port=0,
        ):
            yield cluster
