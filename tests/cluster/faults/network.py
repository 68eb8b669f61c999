"""A network namespace for each node, around a bridge in our own. Requires: ours is a new one."""

import subprocess

HUB = "192.0.2.100"  # Of etcd and the clients.


def run(*words, **options):
    subprocess.run(words, check=True, text=True, **options)


class Network:
    def __init__(self, names):
        self.addresses = {name: f"192.0.2.{number}" for number, name in enumerate(names, 1)}
        run("mount", "-t", "tmpfs", "none", "/run")
        steps = ["link set lo up", "link add hub type bridge", f"address add {HUB}/24 dev hub",
                 "link set hub up"]
        for name in names:
            steps += [f"netns add {name}", f"link add to-{name} type veth peer eth0 netns {name}",
                      f"link set to-{name} master hub up"]
        run("ip", "-batch", "-", input="\n".join(steps))
        for name, address in self.addresses.items():
            run("ip", "-netns", name, "-batch", "-",
                input=f"link set lo up\naddress add {address}/24 dev eth0\nlink set eth0 up")
            self._filter(name, "add table ip cuts\n"
                               "add chain ip cuts in { type filter hook input priority 0; }")

    def launcher(self, name):
        return ["ip", "netns", "exec", name]

    def cut(self, source, target):
        """One way."""
        self._filter(target, f"add rule ip cuts in ip saddr {self.addresses[source]} drop")

    def cut_from_etcd(self, name, ports):
        listed = ", ".join(map(str, ports))
        self._filter(name, f"add rule ip cuts in ip saddr {HUB} tcp sport {{ {listed} }} drop")

    def heal(self):
        for name in self.addresses:
            self._filter(name, "flush chain ip cuts in")

    def _filter(self, name, rules):
        run(*self.launcher(name), "nft", "-f", "-", input=rules + "\n")
