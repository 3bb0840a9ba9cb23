# A classroom: a machine for each student, until the day is over.
#
#   croft up examples/lab/fleet.yaml
#   croft machine claim lab --users examples/lab/students.txt
#   croft exec lab -- cat /home/student/answer.txt
#
# Each student then runs croft login with their own token, and: croft ssh NAME-lab
pools:
  lab:
    scale: {max: 30}
    claims: {per-user: 1}
    expires: 8h
    constraints: cores=1 mem=256M
    user: student
    volumes:
      /home/student: {scope: claim}
    files:
      /home/student/exercise.txt: {source: ./exercise.txt, owner: student}
    setup: echo student:x:2000:2000::/home/student:/bin/sh >>/etc/passwd
    # What is printed here can be read with croft machine logs, after the machine has gone.
    # A machine that is stopped prints nothing, so this pool has no idle-stop.
    teardown: cat /home/student/answer.txt || echo "No answer."
