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

// AWSEnv keeps an SDK from looking for credentials, on this host or beyond it.
var AWSEnv = map[string]string{"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_PROFILE": ""}

// The images that moto has.
const (
	UbuntuAMI      = "ami-00000000000000001"
	UbuntuArmAMI   = "ami-00000000000000002"
	UbuntuDailyAMI = "ami-00000000000000003"
	DebianAMI      = "ami-00000000000000004"
)

func motoImages() (all []map[string]any) {
	const canonical, noble = "099720109477", "ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-"
	for _, im := range [][5]string{
		{"ami-000000000000000aa", canonical, noble + "amd64-server-20250101", "x86_64", "2025"},
		{UbuntuAMI, canonical, noble + "amd64-server-20260101", "x86_64", "2026"},
		{"ami-000000000000000bb", "111122223333", noble + "amd64-server-20270101", "x86_64", "2027"}, // a stranger's
		{UbuntuArmAMI, canonical, noble + "arm64-server-20260101", "arm64", "2026"},
		{UbuntuDailyAMI, canonical, "ubuntu/images-testing/hvm-ssd-gp3/ubuntu-noble-daily-amd64-server-20260601", "x86_64", "2026"},
		{DebianAMI, "136693071363", "debian-12-amd64-20260101-1", "x86_64", "2026"},
	} {
		all = append(all, map[string]any{
			"ami_id": im[0], "owner_id": im[1], "name": im[2], "architecture": im[3], "creation_date": im[4] + "-01-01T00:00:00.000Z",
			"description": "Canonical, Ubuntu, 24.04, an image", "state": "available", "public": true, "image_type": "machine",
			"root_device_type": "ebs", "root_device_name": "/dev/sda1", "virtualization_type": "hvm", "hypervisor": "xen",
		})
	}
	return all
}

func motoServer() (string, error) {
	if path, err := exec.LookPath(filepath.Join(Root(), "bin", "moto", "bin", "moto_server")); err == nil {
		return path, nil
	}
	return exec.LookPath("moto_server")
}

// Moto is a stand-in for EC2's API, on loopback. It boots nothing.
type Moto struct {
	URL    string
	Client *ec2.Client
	server *exec.Cmd
}

// StartMoto starts one, which keeps its files in dir.
func StartMoto(dir string) (*Moto, error) {
	program, err := motoServer()
	if err != nil {
		return nil, err
	}
	images, _ := json.Marshal(motoImages())
	if err := os.WriteFile(filepath.Join(dir, "images.json"), images, 0o600); err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(dir, "moto.log"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	m := &Moto{server: exec.CommandContext(context.Background(), program, "--host", "127.0.0.1", "--port", "0")}
	m.server.Stderr, m.server.Env = log, []string{"HOME=" + dir, "MOTO_AMIS_PATH=" + filepath.Join(dir, "images.json"), "AWS_EC2_METADATA_DISABLED=true"}
	if err := m.server.Start(); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(2 * time.Minute); m.URL == ""; time.Sleep(50 * time.Millisecond) {
		said, _ := os.ReadFile(log.Name())
		if m.URL = string(regexp.MustCompile(`http://127\.0\.0\.1:\d+`).Find(said)); time.Now().After(deadline) {
			m.Stop()
			return nil, fmt.Errorf("moto did not start: %s", said)
		}
	}
	m.Client = ec2.New(ec2.Options{Region: "us-east-1", BaseEndpoint: &m.URL, Credentials: credentials.NewStaticCredentialsProvider("test", "test", "")})
	return m, nil
}

// Stop ends it.
func (m *Moto) Stop() {
	_ = m.server.Process.Kill()
	_ = m.server.Wait()
}
