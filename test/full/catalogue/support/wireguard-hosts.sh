# Three hosts, as network namespaces:  peer -- 192.0.2.0/24 -- gateway -- 10.0.1.0/24 -- server
# The arguments are the gateway's command. Needs wireguard-tools, nftables, and wireguard-go or the kernel's module.
set -eu
exec 3>&1 1>&2
mount -t tmpfs tmpfs /run
on() { ip netns exec "$@"; }
for host in peer gateway server; do
  ip netns add "$host"
  on "$host" ip link set lo up
done
join() {
  on gateway ip link add name "to-$1" type veth peer name eth0 netns "$1"
  on gateway ip address add "$2" dev "to-$1"
  on gateway ip link set dev "to-$1" up
  on "$1" ip address add "$3" dev eth0
  on "$1" ip link set dev eth0 up
}
join peer 192.0.2.1/24 192.0.2.2/24
join server 10.0.1.7/24 10.0.1.9/24
on server ip address add 10.0.1.200/24 dev eth0
on server ip route add 10.0.64.0/24 via 10.0.1.7
on peer ip address add 10.0.64.1/32 dev lo
on gateway sh -c 'echo 1 >/proc/sys/net/ipv4/ip_forward'

for host in peer gateway server; do
  on "$host" "$NODE" -e '
    net.createServer((socket) => socket.on("error", () => {}).end(socket.remoteAddress.replace("::ffff:", "")))
      .listen(80, () => fs.writeFileSync(process.argv[1], ""))' "listening-$host" &
  until [ -e "listening-$host" ]; do sleep 0.1; done
done
# ask WHAT FROM TO SECONDS
ask() {
  on "$2" "$NODE" -e '
    const [what, to, seconds] = process.argv.slice(1);
    const say = (answer) => process.stdout.write(what + ": " + answer + "\n", () => process.exit());
    setTimeout(say, seconds * 1000, "no answer");
    net.connect(80, to).on("data", (seen) => say("seen as " + seen)).on("error", (error) => say(error.code))
  ' "$1" "$3" "$4" >&3
}
start() {
  ip netns exec gateway "$@" &
  container=$!
  # The container sleeps once its interface is up.
  until grep -qs "^[0-9]* (sleep) . $container " /proc/[0-9]*/stat; do
    kill -0 "$container"
    sleep 0.1
  done
}

start "$@"
on peer wg-quick up ./office.conf
ask "peer to server" peer 10.0.1.9 60
ask "server to office" server 10.0.64.1 60
ask "peer to gateway over IPv6" peer fd00:1::1 60
ask "gateway to the forbidden address" gateway 10.0.1.200 60
# The peer widens its own side.
on peer wg set office peer "$(on peer wg show office peers)" allowed-ips 10.0.0.0/16
on peer ip route add 10.0.1.200/32 dev office
ask "peer to the forbidden address" peer 10.0.1.200 2

kill -KILL "$container"
start "$@"
on peer wg-quick down ./office.conf
on peer wg-quick up ./office.conf
ask "after a kill and a restart" peer 10.0.1.9 60

kill "$container"
status=0
wait "$container" || status=$?
interfaces=$(on gateway ip -o link | grep -c wg51820 || true)
echo "stopped with status $status, leaving $interfaces interfaces and $(on gateway nft list tables | wc -l) tables" >&3
