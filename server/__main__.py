from evenvox.server.cli import app

app(prog_name="evenvox")
