"""Run inside the container: `client.py hit ACCOUNT_JSON` prints the next hit, and `client.py URL` a page.

`client.py set URL USER PASSWORD NAME VALUE` logs in, and saves a setting as the Settings page does.
"""

import json
import re
import ssl
import sys
import urllib.request
from urllib.parse import urlencode, urlsplit

from paho.mqtt import subscribe

if sys.argv[1] == "hit":
    account = json.loads(sys.argv[2])
    broker, login = urlsplit(account["broker"]), {"username": account["user"], "password": account["password"]}
    tls = ssl.create_default_context(cadata=account["ca"])
    place = {"hostname": broker.hostname, "port": broker.port, "auth": login, "tls": tls}
    print(subscribe.simple("doorsight/+/hit", qos=1, **place).payload.decode())
else:
    tls = ssl.create_default_context(cafile="/var/lib/doorsight/tls/dashboard.crt")
    browser = urllib.request.build_opener(
        urllib.request.HTTPSHandler(context=tls), urllib.request.HTTPCookieProcessor()
    )
    if sys.argv[1] == "set":
        url, user, password, name, value = sys.argv[2:]
        for path, form in (("/login", {"name": user, "password": password}), ("/system/settings", {name: value})):
            token = re.search('name="csrf-token" content="([^"]+)"', browser.open(url + path).read().decode())[1]
            browser.open(url + path, urlencode(form | {"csrf_token": token}).encode())
    else:
        with browser.open(sys.argv[1]) as answer:
            print(answer.headers, answer.read().decode())
