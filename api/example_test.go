package api_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/croftv1"
)

func ExampleParseLogin() {
	token := api.Login{
		Addresses:     []string{"croft.example.com:17170"},
		CAFingerprint: "9f86d0",
		Secret:        "s3cr3t",
	}.Encode()
	login, err := api.ParseLogin(token)
	fmt.Println(login.Addresses, err)
	// Output: [croft.example.com:17170] <nil>
}

// This needs a controller, and one of its tokens.
func ExampleClient() {
	login, err := api.ParseLogin(os.Getenv("CROFT_TOKEN"))
	if err != nil {
		log.Fatal(err)
	}
	client := api.NewClient(login)
	defer client.Close()

	// With the same request id, a repeat adds nothing.
	request := &croftv1.AddMachinesRequest{Model: "default", Count: 2, RequestId: "build-1041"}
	added, err := client.AddMachines(context.Background(), request)
	fmt.Println(added.GetMachines(), err)
}

func ExampleUnreachable() {
	client := api.NewClient(api.Login{Addresses: []string{"127.0.0.1:0"}, CAFingerprint: "9f86d0", Secret: "s3cr3t"})
	defer client.Close()
	_, err := client.GetStatus(context.Background(), &croftv1.GetStatusRequest{Model: "default"})
	fmt.Println(api.Unreachable(err))
	// Output: true
}
