"""`helm test`: one request through the Service to the engine."""

import base64
import json
import os
import ssl
import sys
import urllib.error
import urllib.parse
import urllib.request

env = os.environ
context = ssl.create_default_context(cafile=env.get("SERVER_CERT"))
# The sidecar's own certificate is the one trusted, so it need not name the Service.
context.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN
context.check_hostname = False
if "CLIENT_CERT" in env:
    context.load_cert_chain(env["CLIENT_CERT"], env["CLIENT_KEY"])

request = urllib.request.Request(env["URL"], headers={"Content-Type": "application/json"})
if "PASSWORD" in env:
    login = base64.b64encode(f"{env['USERNAME']}:{env['PASSWORD']}".encode()).decode()
    request.add_header("Authorization", f"Basic {login}")
if index := env.get("INDEX"):
    request.full_url += f"/{urllib.parse.quote(index, safe=',*')}/_search"
    facets = {"topic_facets": {"window": 20, "timeout": "20s"}}
    request.data = json.dumps({"size": 0, "aggs": {"topics": facets}}).encode()

try:
    reply = json.load(urllib.request.urlopen(request, timeout=60, context=context))
except urllib.error.HTTPError as error:
    if error.code in (401, 403) and not index and "PASSWORD" not in env:
        print("The engine answered, and wants a login: set test.credentials to go further.")
        sys.exit(0)
    sys.exit(f"{error.code}: {error.read().decode()}")
except OSError as error:
    sys.exit(f"cannot reach {env['URL']}: {error}")

if not index:
    print("The engine answered: version", reply["version"]["number"])
elif (result := reply["aggregations"]["topics"])["status"] == "failed":
    sys.exit(f"The facets failed: {result['message']}")
else:
    print(f"{len(result['buckets'])} facets from {result['window']} hits")
