# A classroom, in which each student has a machine for 8 hours. docs/how-to/classroom.md has the steps.
#
#   croft up examples/lab/fleet.yaml
#   croft machine claim lab --users examples/lab/students.txt
#   croft exec lab -- cat /home/student/answer.txt
#
# Each student then logs in with their own token:
#
#   croft login <student1.token
#   croft ssh student1-lab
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
    # croft machine logs shows what teardown prints, even after the machine has gone.
    # Teardown does not run on a stopped machine, so this pool has no idle-stop.
    teardown: cat /home/student/answer.txt || echo "No answer."
