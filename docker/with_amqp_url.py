"""Runs a Python script with AMQP_URL made of AMQP_ADDRESS, AMQP_USER and AMQP_PASSWORD.

Compose cannot escape a password for a URL.
"""

import os
import sys
from urllib.parse import quote

user, password = (quote(os.environ[name], safe="") for name in ("AMQP_USER", "AMQP_PASSWORD"))
os.environ["AMQP_URL"] = f"amqp://{user}:{password}@{os.environ['AMQP_ADDRESS']}/"
os.execv(sys.executable, [sys.executable, *sys.argv[1:]])
