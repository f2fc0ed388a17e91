from markerlab.cli.main import app

# A process that reads large bodies imports this module again.
if __name__ == "__main__":
    app(prog_name="markerlab")
