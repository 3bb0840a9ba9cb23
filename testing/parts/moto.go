package parts

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
)

// AWSEnv keeps the AWS SDK from looking for credentials, on this host or beyond it.
var AWSEnv = map[string]string{
	"AWS_EC2_METADATA_DISABLED":   "true",
	"AWS_CONFIG_FILE":             os.DevNull,
	"AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	"AWS_PROFILE":                 "",
}

// These are the ids of the images that a search for a base should find in moto.
const (
	UbuntuAMI      = "ami-00000000000000001"
	UbuntuArmAMI   = "ami-00000000000000002"
	UbuntuDailyAMI = "ami-00000000000000003"
	DebianAMI      = "ami-00000000000000004"
)

const (
	canonicalAccount = "099720109477"
	debianAccount    = "136693071363"
	strangersAccount = "111122223333"

	ubuntuRelease = "ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-"
	ubuntuDaily   = "ubuntu/images-testing/hvm-ssd-gp3/ubuntu-noble-daily-"

	motoStartTimeout = 2 * time.Minute
)

type motoImage struct {
	id    string
	owner string
	name  string
	arch  string
	year  string
}

// motoImages also has two that a search must pass over: an older one, and a stranger's newer one.
var motoImages = []motoImage{
	{id: "ami-000000000000000aa", owner: canonicalAccount, name: ubuntuRelease + "amd64-server-20250101", arch: "x86_64", year: "2025"},
	{id: UbuntuAMI, owner: canonicalAccount, name: ubuntuRelease + "amd64-server-20260101", arch: "x86_64", year: "2026"},
	{id: "ami-000000000000000bb", owner: strangersAccount, name: ubuntuRelease + "amd64-server-20270101", arch: "x86_64", year: "2027"},
	{id: UbuntuArmAMI, owner: canonicalAccount, name: ubuntuRelease + "arm64-server-20260101", arch: "arm64", year: "2026"},
	{id: UbuntuDailyAMI, owner: canonicalAccount, name: ubuntuDaily + "amd64-server-20260601", arch: "x86_64", year: "2026"},
	{id: DebianAMI, owner: debianAccount, name: "debian-12-amd64-20260101-1", arch: "x86_64", year: "2026"},
}

// MarshalJSON writes the image as moto reads it from MOTO_AMIS_PATH.
func (i motoImage) MarshalJSON() ([]byte, error) {
	return json.Marshal(map[string]any{
		"ami_id":              i.id,
		"owner_id":            i.owner,
		"name":                i.name,
		"architecture":        i.arch,
		"creation_date":       i.year + "-01-01T00:00:00.000Z",
		"description":         "Canonical, Ubuntu, 24.04, an image",
		"state":               "available",
		"public":              true,
		"image_type":          "machine",
		"root_device_type":    "ebs",
		"root_device_name":    "/dev/sda1",
		"virtualization_type": "hvm",
		"hypervisor":          "xen",
	})
}

func motoProgram() (string, error) {
	return findProgram("moto_server", installedDir("moto"))
}

// Moto is a stand-in for EC2's API, on loopback. It keeps records of instances, and boots nothing.
type Moto struct {
	URL    string
	Client *ec2.Client

	server *exec.Cmd
}

// StartMoto starts a server, which keeps its files in dir.
func StartMoto(dir string) (*Moto, error) {
	program, err := motoProgram()
	if err != nil {
		return nil, err
	}
	images, err := json.Marshal(motoImages)
	if err != nil {
		return nil, err
	}
	imagesPath := filepath.Join(dir, "images.json")
	if err := os.WriteFile(imagesPath, images, 0o600); err != nil {
		return nil, err
	}
	logFile, err := os.Create(filepath.Join(dir, "moto.log"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = logFile.Close() }()

	server := exec.CommandContext(context.Background(), program, "--host", "127.0.0.1", "--port", "0")
	server.Stderr = logFile
	server.Env = []string{"HOME=" + dir, "MOTO_AMIS_PATH=" + imagesPath, "AWS_EC2_METADATA_DISABLED=true"}
	if err := server.Start(); err != nil {
		return nil, err
	}

	m := &Moto{server: server}
	m.URL, err = awaitURLInLog(logFile.Name())
	if err != nil {
		m.Stop()
		return nil, err
	}
	m.Client = ec2.New(ec2.Options{
		Region:       "us-east-1",
		BaseEndpoint: &m.URL,
		Credentials:  credentials.NewStaticCredentialsProvider("test", "test", ""),
	})
	return m, nil
}

// awaitURLInLog waits until the server has logged which port it has chosen.
func awaitURLInLog(path string) (string, error) {
	loopbackURL := regexp.MustCompile(`http://127\.0\.0\.1:\d+`)
	deadline := time.Now().Add(motoStartTimeout)
	for {
		logged, err := os.ReadFile(path)
		if err != nil {
			return "", err
		}
		if url := loopbackURL.Find(logged); url != nil {
			return string(url), nil
		}
		if time.Now().After(deadline) {
			return "", fmt.Errorf("moto did not start: %s", logged)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// Stop ends the server.
func (m *Moto) Stop() {
	_ = m.server.Process.Kill()
	_ = m.server.Wait()
}
