package commands

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/testing/testfiles"
)

func TestFleetFileAndFlagMustAgreeOnTheModel(t *testing.T) {
	tests := []struct {
		file, flag string
		want       string
	}{
		{file: "version: 1", want: "default"},
		{file: "version: 1", flag: "lab", want: "lab"},
		{file: "model: ci", want: "ci"},
		{file: "model: ci", flag: "ci", want: "ci"},
	}
	for _, test := range tests {
		s := newTestSession(pipedInput(t, test.file))
		s.home = useNewHome(t)
		s.modelFlag = test.flag

		declared, err := s.readFleet("-")

		require.NoError(t, err)
		assert.Equal(t, test.want, declared.Model)
	}

	s := newTestSession(pipedInput(t, "model: ci"))
	s.modelFlag = "lab"
	_, err := s.readFleet("-")
	assert.EqualError(t, err, `stdin is for model "ci", and -m names "lab"; drop one of them`)
}

func TestPathsInAFleetFileAreRelativeToTheFile(t *testing.T) {
	dir := t.TempDir()
	path := testfiles.Write(t, filepath.Join(dir, "fleet.yaml"), "model: ci\npools: {web: {base: ./host, containers: [{base: ./inner}]}}")

	declared, err := newTestSession(nil).readFleet(path)

	require.NoError(t, err)
	assert.Equal(t, filepath.Join(dir, "host"), declared.Pools[0].Base)
	assert.Equal(t, filepath.Join(dir, "inner"), declared.Pools[0].Containers[0].Base)
}

func TestDirectoryIsReadThroughLinksAndWithoutGit(t *testing.T) {
	dir := t.TempDir()
	testfiles.Write(t, filepath.Join(dir, "site/.git/config"), "left out")
	testfiles.Write(t, filepath.Join(dir, "site/css/main.css"), "css")
	outside := testfiles.Write(t, filepath.Join(dir, "outside"), "linked")
	require.NoError(t, os.Symlink(outside, filepath.Join(dir, "site", "link")))

	files, err := newFleetFileReader(dir)("site")

	require.NoError(t, err)
	assert.Equal(t, []work.File{
		{Path: "css/main.css", Mode: 0o600, Content: []byte("css")},
		{Path: "link", Mode: 0o600, Content: []byte("linked")},
	}, files)
}

func TestSourceIsReadOnlyOnce(t *testing.T) {
	userHome := t.TempDir()
	t.Setenv("HOME", userHome)
	path := testfiles.Write(t, filepath.Join(userHome, "file"), "content")
	read := newFleetFileReader("/elsewhere")
	want := []work.File{{Mode: 0o600, Content: []byte("content")}}

	files, err := read("~/file")
	require.NoError(t, err)
	assert.Equal(t, want, files)

	require.NoError(t, os.Remove(path))
	files, err = read(path)
	require.NoError(t, err)
	assert.Equal(t, want, files)
}

func TestSourceThatIsNoFileIsRefused(t *testing.T) {
	dir := t.TempDir()
	read := newFleetFileReader(dir)

	_, err := read("missing")
	assert.EqualError(t, err, "cannot read "+filepath.Join(dir, "missing")+": no such file or directory")
	_, err = read(os.DevNull)
	assert.EqualError(t, err, os.DevNull+" is neither a file nor a directory")
}

func TestSourceMayReachItsLimitsButNotPassThem(t *testing.T) {
	const tooLarge = "files has more than 1000 files or 4 MiB"
	readFrom := func(path string) error {
		_, err := newFleetFileReader("/")(path)
		return err
	}

	large := testfiles.Write(t, filepath.Join(t.TempDir(), "large"), "")
	require.NoError(t, os.Truncate(large, work.MaxFilesSize))
	assert.NoError(t, readFrom(large))
	require.NoError(t, os.Truncate(large, work.MaxFilesSize+1))
	assert.ErrorContains(t, readFrom(large), tooLarge)

	dir := t.TempDir()
	first := testfiles.Write(t, filepath.Join(dir, "first"), "")
	for i := range work.MaxFiles - 1 {
		require.NoError(t, os.Link(first, filepath.Join(dir, strconv.Itoa(i))))
	}
	assert.NoError(t, readFrom(dir))
	testfiles.Write(t, filepath.Join(dir, "last"), "")
	assert.ErrorContains(t, readFrom(dir), tooLarge)
}
