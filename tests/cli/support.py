from tests.embedded import run_command


def output(service, *arguments, **settings):
    done = run_command(service, *arguments, **settings)
    assert done.returncode == 0, done.stderr
    return done.stdout


def complaint(service, *arguments, **settings):
    done = run_command(service, *arguments, **settings)
    assert done.returncode != 0
    return done.stderr


def words_after(first, text):
    return next(line.split()[1:] for line in text.splitlines() if line.split()[:1] == [first])
