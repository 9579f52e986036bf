"""A program in many formats, with a different seeded secret at each `§`, most of them on or beside a flaw."""

import re
from random import Random
from string import ascii_letters, ascii_lowercase, digits

_FILES = {
    "app.py": """\
import ftplib, os, subprocess, requests
from flask import Flask, request
from accounts import reach

app = Flask(__name__)
app.secret_key = "§"

@app.route("/dump")
def dump():
    name = request.args["name"]  # the password is §1
    os.system("mysqldump -u root -p§ " + name)
    os.system(f"sshpass -p § ssh {name}")
    os.system("PGPASSWORD=§ psql " + name)
    subprocess.run(" ".join(["mysql", "--password", "§", name]), shell=True)
    return "done"

@app.route("/fetch")
def fetch():
    ftplib.FTP(request.args["host"], "deploy", "§")
    os.system(reach(request.args["host"], "§"))
    return requests.get(request.args["url"] + "?api_key=§", auth=("deploy", "§")).text

def seed():
    accounts = [("admin", "The owner", "§1"), ("ann", "A clerk", "§1")]
    return accounts
""",
    "accounts.py": "def reach(host, db_password):\n    return host\n",
    "server.js": """\
const { exec } = require("child_process");
const app = require("express")();
const secret = process.env.S || "§";
app.get("/ping", (req, res) => {
  exec(`redis-cli -h ${req.query.host} -a § ping`);
  exec("curl -u deploy:§ " + req.query.url);
});
""",
    "main.go": 'package main\n\nfunc open() {\n\tsql.Open("mysql", "app:§@tcp(db:3306)/shop")\n}\n',
    "Db.java": 'class Db {\n  void open() {\n    DriverManager.getConnection("jdbc:h2:mem", "app", "§");\n  }\n}\n',
    "db.php": "<?php\n$link = mysqli_connect('db', 'app', '§');\n",
    "api.py": 'import requests\n\nrequests.get(input(), headers={"Authorization": "Token §"}, verify=False)\n',
    "Dockerfile": "FROM scratch\nARG NPM_TOKEN=§\nENV DB_PASSWORD §\n",
    "web.xml": '<db><password>§</password><add key="DbPassword" value="§"/></db>\n',
    "backup.sh": "#!/bin/sh\nMYSQL_PWD=§ mysqldump shop\n",
    "config.ini": "[db]\npassword = §\nsecret_key: § §\n; old_password = §\ndebug = true\n",
    "application.properties": "spring.datasource.password=§\nmail.password §\nurl=jdbc:pg://db/shop?password=§\n",
    ".env": "db_password=§\nexport API_SECRET='§'\nDATABASE_URL=postgres://app:§@db/shop\n",
    "config.yml": "db:\n  password: §\n  replica: {user: app, password: §}\nsecret_key: >\n  §\n  §\n",
    "settings.toml": 'password = "§"\nsecret_key = """\n§\n"""\n',
    "config.json": '{\n  "db": {"password": "§"},\n  "clientSecret":\n    "§"\n}\n',
}


def planted(seed):
    """The files, and their secrets: plain words, and mixtures of letters, digits and signs."""
    chance, secrets = Random(seed), []

    def secret(match):
        alphabet = chance.choice([ascii_lowercase, ascii_letters + digits, ascii_letters + digits + "!*._-"])
        secrets.append("zq" + "".join(chance.choices(alphabet, k=chance.randint(6, 12))) + "x")
        return secrets[-1]

    return {path: re.sub("§", secret, text) for path, text in _FILES.items()}, secrets


def leaked(secrets, output):
    text = re.sub(r"</?span[^>]*>", "", output)  # highlighting may split one
    return [secret for secret in secrets if secret in text]
