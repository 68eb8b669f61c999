"""The compose files in docker/, as Compose would read them."""

import re

import yaml

# With what a URL must escape.
USER, PASSWORD = "ops team", "p@ss:/#%41?w"


def services(root, file="compose.yaml"):
    text = (root / "docker" / file).read_text()
    given = {"LEVERET_USER": USER, "LEVERET_PASSWORD": PASSWORD}
    found = yaml.safe_load(text)["services"]
    for service in found.values():
        service["environment"] = {
            name: re.sub(r"\$\{(\w+).*\}", lambda match: given[match[1]], value)
            for name, value in service.get("environment", {}).items()}
    return found
