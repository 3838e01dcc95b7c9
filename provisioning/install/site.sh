# shellcheck shell=bash
# The box's place on the network: its broker, its proxy and its address.

wants_own_broker() {
  [ -z "$MQTT$JOIN" ] || return
  ! grep -qsE "^[[:space:]]*mqtt[[:space:]]*=" "$SETTINGS" || return
  # An account with no broker here is one on a fleet's.
  [ ! -e "$DATA/broker.json" ] || [ -e "$DATA/broker" ]
}

addresses() { ip -4 -brief address show scope global | grep -oE '([0-9]+\.){3}[0-9]+' || true; }

# What certificates name.
own_names() { { echo "$HOST" && addresses && uname -n && echo "$(uname -n | cut -d. -f1).local"; } | grep -E '^[A-Za-z0-9.-]+$'; }

install_broker_unit() {
  install -m 644 -t "$UNITS" "$OPT/current/provisioning/mosquitto/doorsight-mosquitto.service"
  install -m 644 -D "$OPT/current/provisioning/systemd/mosquitto-owner.conf" \
    "$UNITS/doorsight-mosquitto.service.d/owner.conf"
}

set_up_broker() {
  if [ -n "$JOIN" ]; then
    "$COMMAND" fleet join "$JOIN" >&2
    rm -f "$DATA/broker"
  fi
  if ! wants_own_broker; then
    return
  fi
  install -d -o mosquitto -m 700 "$BROKER"
  # A restore on a box with no broker leaves the broker's files here.
  if [ -d "$DATA/broker" ] && [ ! -L "$DATA/broker" ]; then
    cp -a "$DATA/broker/." "$BROKER/" && rm -r "$DATA/broker"
  fi
  as_service ln -sfn "$BROKER" "$DATA/broker"
  if [ ! -e "$BROKER/mosquitto.conf" ] || [ -n "$HOST" ]; then
    say "Setting up the broker"
    local name port hosts=()
    port=$(awk '$1 == "listener" { print $2 }' "$BROKER/mosquitto.conf" 2>/dev/null) || port=$(first_free {8883..8893})
    # The box itself uses the first name. Unless a lasting one was given, that is loopback, which no DHCP changes.
    for name in "${HOST:-127.0.0.1}" $(own_names); do
      hosts+=(--host "$name")
    done
    "$COMMAND" mqtt setup "$BROKER" --port "$port" "${hosts[@]}" >/dev/null 2>"$SAVED/.said" || { cat "$SAVED/.said" >&2 && exit 1; }
  fi
  install_broker_unit
  systemctl daemon-reload
}

set_up_proxy() {
  local upstream before='' url given=$HOST$PORT
  [ ! -e "$ETC/nginx.conf" ] || before=$(awk '$1 == "listen" { print $2; exit }' "$ETC/nginx.conf")
  if [ -n "$PORT" ] && [ "$PORT" != "$before" ] && is_taken "$PORT"; then
    fail "Another program listens on port $PORT. Choose another with --port."
  fi
  PORT=${PORT:-${before:-$(first_free 443 {8443..8453})}}
  upstream=$(setting listen)
  if [ -z "$upstream" ]; then
    upstream=127.0.0.1:$(first_free {8080..8099})
    set_setting listen "$upstream"
  fi
  # The service can write its settings, so root takes nothing from them on trust.
  [[ $upstream =~ ^(\[[0-9A-Fa-f:.]+\]|[A-Za-z0-9._-]+):[0-9]+$ ]] ||
    fail "The listen setting in $SETTINGS is not a plain HOST:PORT. Mend it, and run this again."
  sed -e "s/@PORT@/$PORT/" -e "s/@UPSTREAM@/${upstream/#0.0.0.0/127.0.0.1}/" "$RELEASE/provisioning/nginx.conf" >"$ETC/nginx.conf"
  [ -e /proc/net/if_inet6 ] || sed -i '/listen \[::\]/d' "$ETC/nginx.conf"
  make_certificate
  url=$(setting public_url)
  if [ -z "$url" ] || [ -n "$given" ]; then
    url=${url#*://} && url=${url%%[:/]*}
    url=https://${HOST:-${url:-$(own_address)}}:$PORT
    set_setting public_url "${url%:443}"
  fi
}

# That of the interface with the default route, if there is one.
own_address() {
  local interface
  interface=$(ip -4 route show default | awk '{ for (i = 1; i < NF; i++) if ($i == "dev") { print $(i + 1); exit } }')
  { [ -z "$interface" ] || ip -4 -brief address show dev "$interface" | grep -oE '([0-9]+\.){3}[0-9]+' || true; own_names; } |
    sed -n 1p
}

# A certificate that the operator has put there is left alone. Ours is made again for a new --host.
make_certificate() {
  local name names=DNS:localhost,IP:127.0.0.1 file=$DATA/tls/dashboard
  if [ -e "$file.crt" ]; then
    [ -n "$HOST" ] && [[ $(openssl x509 -in "$file.crt" -noout -issuer) =~ ^issuer=\ ?CN\ ?=\ ?Doorsight$ ]] || return 0
    [[ "$(openssl x509 -in "$file.crt" -noout -ext subjectAltName)," != *":$HOST,"* ]] || return 0
  fi
  for name in $(own_names); do
    if [[ $name =~ ^[0-9.]+$ ]]; then names+=,IP:$name; else names+=,DNS:$name; fi
  done
  as_service mkdir -p "$DATA/tls"
  as_service openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 7300 -subj /CN=Doorsight \
    -addext "subjectAltName=$names" -addext basicConstraints=critical,CA:FALSE -addext extendedKeyUsage=serverAuth \
    -keyout "$file.key" -out "$file.crt" 2>/dev/null || fail "openssl could not make a certificate for $names."
}

report() {
  local code
  "$COMMAND" doctor >&2 || warn "Doorsight runs, but a check above failed."
  echo
  echo "Doorsight is running."
  echo "  Dashboard:    $(setting public_url)"
  if [ -z "$JOIN" ] && code=$("$COMMAND" users setup-code 2>/dev/null); then
    echo "  Set-up code:  $code"
  fi
  echo "  Certificate:  $(openssl x509 -in "$DATA/tls/dashboard.crt" -noout -fingerprint -sha256)"
  if wants_own_broker; then
    echo "  For the alarm system's account on the broker, run: sudo doorsight mqtt account alarm"
  fi
}
