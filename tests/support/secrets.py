"""Made-up secrets, put together at run time so that no scanner takes this source for a leak, and their look-alikes."""

import random
import string


def made_up(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


def pem(edge):
    return f"-----{edge} RSA PRIVATE" + " KEY-----"


HEX = made_up(32, "0123456789abcdef")
TOKEN = "ghp" + "_" + made_up(36)
WORD = "Tr0ub" + "4dor!x"

SECRET_TEXTS = [
    f"the token is {TOKEN}.",
    "sk-" + "ant-api03-" + made_up(90),
    "sk-" + "proj-" + made_up(60),
    "sk-" + HEX,
    '{"output": "key:\\n' + "sk-" + HEX + '"}',
    f"\x1b[31m{TOKEN}\x1b[0m",
    "AK" + "IA" + made_up(16, string.ascii_uppercase),
    "AI" + "za" + made_up(35),
    "xox" + "b-1234567890-" + made_up(24),
    "sk" + "_live_" + made_up(24),
    "github" + "_pat_" + made_up(60),
    "gl" + "pat-" + made_up(20),
    "hf" + "_" + made_up(34),
    "ey" + f"J{made_up(30)}.ey" + f"J{made_up(40)}.{made_up(43)}",
    "https://hooks.slack" + f".com/services/T0{made_up(8)}/B0{made_up(9)}/{made_up(24)}",
    "1234567890:" + "AA" + made_up(33),
    f"{pem('BEGIN')}\n{made_up(64)}",
    f"     1\t{pem('BEGIN')}\n     2\t{made_up(64)}",
    f"{made_up(20)}==\n{pem('END')}\n",
    f"postgres://app:{WORD}@db.internal/app",
    "redis://:" + "opensesame@cache:6379",
    f"> Authorization: Bearer {made_up(30)}",
    f"Authorization: Basic {made_up(24)}",
    f"Cookie: theme=dark; sessionid={HEX}",
    f"aws_secret_access_key = {made_up(20)}/{made_up(19)}",
    f'"SecretAccessKey": "{made_up(40)}"',
    f'{{"text": "{{\\"client_secret\\": \\"{made_up(24)}\\"}}"}}',
    f'const apiKey = "{HEX}";',
    f'API_KEY: str = "{HEX}"',
    f"export MAPS_KEY={HEX}",
    f"https://api.internal/v1?access_token={made_up(28)}&page=2",
    f"//registry.internal/:_authToken={HEX}",
    f"AccountName=a;AccountKey={made_up(86)}==;",
    f"- name: API_TOKEN\n  value: {made_up(28)}",
    "DB_PASSWORD=" + "correcthorse",
    "POSTGRES_PASSWORD: " + "correcthorse",
    "password = '" + "correct-horse'",
    f"  password: {WORD}",
    f"Server=db;Password={WORD};",
    f"<password>{WORD}</password>",
    f"So the password is {WORD} and I can log in.",
    f"machine host login me password {WORD}",
    f"mysql -u root -p{WORD} shop",
    f"curl -u admin:{WORD} localhost",
    f"密码：{WORD}",
    "sq0atp-" + made_up(22),
    f"tokens: {made_up(32)}",
    "./.env:3:COLOUR=blue",
    f"https://{made_up(40)}@git.internal/a.git",
    "postgres://admin:" + "ab/cd9+Xy@h/db",
    f"https://files.internal/a?sv=1&sig={made_up(43)}%3D",
    f"The token is {HEX}, so I can call it.",
    f"I will use the key `{made_up(32)}` from the config.",
    f"The password is `{WORD}`.",
    f"define('DB_PASSWORD', '{made_up(14)}');",
    f"| password | {made_up(16)} |",
    "password: " + "correcthorse",
    "SECRET_KEY = '(k2#" + f"l0!x^{made_up(30)}'",
]
HARMLESS_TEXTS = [
    f"commit {made_up(40, '0123456789abcdef')}\nid 123e4567-e89b-12d3-a456-426614174000",
    f'"integrity": "sha512-{made_up(86)}=="',
    f'"js-tokens": "^4.0.0", "jsonwebtoken": "9.0.2", checksum = "{HEX}"',
    f"golang.org/x/oauth2 v0.1.0 h1:{made_up(43)}=",
    f'"nextPageToken": "{made_up(30)}", "cache_key": "{HEX}", PUBLIC_KEY={made_up(44)}',
    f"tool_use_id: toolu_{made_up(24)}",
    "OPENAI_API_KEY=sk-" + "x" * 40,
    "OPENAI_API_KEY=your-api-key-here\nDB_PASSWORD=changeme\nSECRET=\nNEXT=1",
    "AK" + "IAIOSFODNN7EXAMPLE",
    "GITHUB_TOKEN=ghp_****************\npassword: '********'\napi_key: <redacted>\nAPI_KEY=sk-ab12...cd34",
    "API_TOKEN: ${{ secrets.API_TOKEN }}\nDB_PASSWORD=$DB_PASSWORD",
    "postgres://user:password@localhost/db postgres://u:${PW}@h https://host:8080/a@b git@github.com:a/b",
    'api_key = os.environ["API_KEY"]\ntoken = self.oauth2_token\npassword = getpass()\nsecret = load_v2_secret(name)',
    "password: string;\ntoken: AccessToken,\npassword: hashedPassword,\nmax_tokens = 4096",
    'ACCESS_TOKEN = "access_token"\n"password": "Password"\npassword="test-password"',
    f'if line == "{pem("BEGIN")}" or line == "{pem("END")}":',
    "task-scheduler-with-a-very-long-name sk-learn-compatible-estimator-api",
    "PWD=/home/me/project2\nPASS: test_login_2 (0.01s)\nThe password is required.",
    "const url = process.env.URL; // see .env",
]
SECRET_CALLS = [
    ("Read", {"file_path": "/app/.env"}),
    ("read", {"path": "C:\\app\\.env.production"}),
    ("read", {"path": "deploy/prod.env"}),
    ("view", {"path": "certs/server.key"}),
    ("bash", {"command": "cd app && cat .env.local | head"}),
    ("bash", {"command": "for f in .env*; do cat $f; done"}),
    ("shell", {"command": ["bash", "-lc", "sed -n 1,20p ~/.aws/credentials"]}),
    ("exec", 'await tools.exec_command({cmd: "tail ~/.ssh/id_ed25519"})'),
    ("bash", {"command": "grep -v '^#' ~/.netrc"}),
    ("bash", {"command": "kubectl get secret db -o yaml"}),
    ("bash", {"command": "cat ~/.ssh/deploy"}),
    ("bash", {"command": "cat tls.key | head"}),
    ("mcp__vault__read_secret", {"name": "db"}),
    ("bash", {"command": f"curl -H 'Authorization: Bearer {made_up(30)}' localhost"}),
]
HARMLESS_CALLS = [
    ("Read", {"file_path": "/app/.env.example"}),
    ("Read", {"file_path": "src/secrets.py"}),
    ("bash", {"command": "cat ~/.ssh/id_ed25519.pub package-lock.json"}),
    ("bash", {"command": "source .env && pytest"}),
    ("bash", {"command": "docker run --env-file .env app"}),
    ("bash", {"command": "grep -rn 'process.env' src; .env/bin/python -m pytest"}),
]
