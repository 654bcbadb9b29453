# Reads each NAME.env under -f as the Secret NAME, and a file .env as the Secret env.
plugin = {"hooks": {"parse": [{"file": "*.env"}]}}

def parse(call, file):
    values = {}
    for index, line in enumerate(file.text.splitlines()):
        line = line.strip()
        if not line or line.startswith("#"):
            continue
        entry = re.fullmatch(r"""(?:export +)?([\w.-]+)=(?:"(.*?)"|'(.*?)'|(.*?))(?:\s+#.*)?""", line)
        if not entry:
            call.refuse("write KEY=VALUE", line=index + 1)  # the line itself may be a password
            continue
        values[entry.group(1)] = entry.group(2) or entry.group(3) or entry.group(4) or ""
    name = file.path.split("/")[-1].removesuffix(".env") or "env"
    call.add({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": values})
