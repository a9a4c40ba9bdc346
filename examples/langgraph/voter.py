"""The council of both framework examples: one member, who lets anything restart but the database."""

import ayenay


def judge(ballot):
    if ballot.args.get("service") == "database":
        return ayenay.Vote("reject", "A backup is running. Try the cache first.")
    return ayenay.Vote("approve")


with ayenay.connect(member="ash") as ash:
    ash.serve(vote=judge)
